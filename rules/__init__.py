"""Small readable rules: comparing policies on paired rollouts, fitting, finding and printing."""
