target_sources(perdure_heaps PRIVATE
  area.cpp escaped.cpp heap.cpp heap_image.cpp owners.cpp step_blocks.cpp)
