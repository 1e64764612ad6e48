target_sources(perdure_coroutines PRIVATE
  c_library_use.cpp clocks.cpp offences.cpp random_sequences.cpp setting_words.cpp settings.cpp
  standard_input.cpp tokens.cpp)
