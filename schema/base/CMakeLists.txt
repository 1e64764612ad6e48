target_sources(perdure_schema PRIVATE assert.cpp bytes.cpp file.cpp printable.cpp write_behind.cpp)
