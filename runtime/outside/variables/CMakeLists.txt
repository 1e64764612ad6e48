target_sources(perdure_coroutines PRIVATE
  exemptions.cpp held_words.cpp owned_memory.cpp stream_formats.cpp variable_use.cpp
  watch_list.cpp watcher.cpp)
