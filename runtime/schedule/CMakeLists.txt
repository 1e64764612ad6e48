target_sources(perdure_perdure PRIVATE cron.cpp cron_fields.cpp)
