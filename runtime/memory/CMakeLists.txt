target_sources(perdure_perdure PRIVATE
  allocate.cpp area.cpp escaped.cpp exceptions.cpp heap.cpp heap_image.cpp owners.cpp statics.cpp
  step_blocks.cpp)
