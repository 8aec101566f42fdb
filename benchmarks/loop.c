/* Every-visit Monte Carlo control on CartPole-v1, by hand, with every shape known to the compiler.
 * Given a number of episodes, prints the steps and the seconds that they took. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define AXES 4
#define BINS 6
#define MAX_STEPS 500

static const double bound[AXES] = {1.2, 1.0, 0.1, 0.8};
static double value[BINS * BINS * BINS * BINS][2], count[BINS * BINS * BINS * BINS][2];

static double draw(void) { /* Marsaglia's xorshift. */
    static uint64_t x = 0x9E3779B97F4A7C15;
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
    return (double)(x >> 11) / 9007199254740992.0;
}

static int cell_of(const double *state) {
    int cell = 0;
    for (int axis = 0; axis < AXES; axis++) {
        cell *= BINS;
        for (int edge = -2; edge <= 2; edge++) cell += state[axis] >= edge * bound[axis] / 2;
    }
    return cell;
}

static int choose(const double *row, double epsilon) {
    double u = draw();
    if (u < epsilon) return 2 * u < epsilon;
    return row[0] == row[1] ? draw() < 0.5 : row[1] > row[0];
}

static int falls(double *state, int action) {
    double sine = sin(state[2]), cosine = cos(state[2]);
    double push = ((action ? 10.0 : -10.0) + 0.05 * state[3] * state[3] * sine) / 1.1;
    double turn = (9.8 * sine - cosine * push) / (0.5 * (4.0 / 3 - 0.1 * cosine * cosine / 1.1));
    double rates[AXES] = {state[1], push - 0.05 * turn * cosine / 1.1, state[3], turn};
    for (int axis = 0; axis < AXES; axis++) state[axis] += 0.02 * rates[axis];
    return fabs(state[0]) > 2.4 || fabs(state[2]) > 12 * 2 * M_PI / 360;
}

int main(int argc, char **argv) {
    long episodes = atol(argv[argc - 1]), steps = 0;
    clock_t started = clock();
    for (long episode = 0; episode < episodes; episode++) {
        double state[AXES], epsilon = 0.3 - 0.3 * episode / episodes;
        int cells[MAX_STEPS], actions[MAX_STEPS], length = 0;
        for (int axis = 0; axis < AXES; axis++) state[axis] = 0.1 * draw() - 0.05;
        for (int over = 0; !over && length < MAX_STEPS; length++) {
            cells[length] = cell_of(state);
            actions[length] = choose(value[cells[length]], epsilon);
            over = falls(state, actions[length]);
        }
        for (int t = length - 1; t >= 0; t--) {
            double *mean = &value[cells[t]][actions[t]];
            *mean += (length - t - *mean) / ++count[cells[t]][actions[t]];
        }
        steps += length;
    }
    printf("%ld %f\n", steps, (double)(clock() - started) / CLOCKS_PER_SEC);
}
