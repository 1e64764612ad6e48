perdure_test(types-test saved_scene.cpp tables_test.cpp values_test.cpp
  LIBRARIES perdure::perdure perdure_inspect)
# Some of its tests take snapshots of their own.
perdure_pin(types-test)
