add_executable(word-index word_index.cpp)
perdure_own_code(word-index)
target_link_libraries(word-index PRIVATE perdure::perdure)
perdure_pin(word-index)

add_executable(orders orders.cpp)
perdure_own_code(orders)
target_link_libraries(orders PRIVATE perdure::perdure)
perdure_pin(orders)
