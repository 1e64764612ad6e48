perdure_test(cron_tests cron_test.cpp LIBRARIES perdure::perdure perdure::cctz)
