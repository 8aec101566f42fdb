from montecontrol.conformance import conformance_tests

test_contract = conformance_tests("gambler", "hashed", "polynomial", "ranked")
