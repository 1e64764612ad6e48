target_sources(perdure_heaps PRIVATE
  area.cpp block_watch.cpp doubted.cpp escaped.cpp heap.cpp heap_image.cpp owners.cpp
  pointer_search.cpp step_blocks.cpp)
