// HDF5, whose handles are numbers.

#include <hdf5/serial/hdf5.h>

#include <array>

#include "program.hpp"

namespace suite {
namespace {

herr_t write_frame(hid_t file, int number) {
  const std::array<double, 4> frame{1.0 * number, 2, 3, 4};
  const hsize_t size = frame.size();
  const hid_t space = H5Screate_simple(1, &size, nullptr);
  const hid_t set = H5Dcreate2(file, ("frame" + std::to_string(number)).c_str(), H5T_NATIVE_DOUBLE,
                               space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const herr_t status =
      H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, frame.data());
  H5Dclose(set);
  H5Sclose(space);
  return status;
}

PROGRAM(hdf5_lasting_file, outside_state) {
  const hid_t file = H5Fcreate("frames.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  int written = 0;
  for (int round = 0; round < rounds; ++round) {
    written += write_frame(file, round) >= 0 ? 1 : 0;
    yield();
  }
  H5Fclose(file);
  return text(written);
}

PROGRAM(hdf5_lasting_dataspace, outside_state) {
  const std::array<hsize_t, 2> shape{6, 7};
  const hid_t space = H5Screate_simple(2, shape.data(), nullptr);
  yield();
  const hssize_t points = H5Sget_simple_extent_npoints(space);
  H5Sclose(space);
  return text(points);
}

PROGRAM(hdf5_file_for_each_round, hazard_free) {
  int written = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string name = "frame" + std::to_string(round) + ".h5";
    const hid_t file = H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    written += write_frame(file, round) >= 0 ? 1 : 0;
    H5Fclose(file);
    yield();
  }
  return text(written);
}

hid_t shared_file = -1;

void create_shared_file() {
  shared_file = H5Fcreate("shared.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
}

hid_t shared_space = -1;

void create_shared_space() {
  const hsize_t size = 4;
  shared_space = H5Screate_simple(1, &size, nullptr);
}

PROGRAM(hdf5_file_of_main, outside_state, create_shared_file) {
  write_frame(shared_file, 0);
  yield();
  return text(H5Lexists(shared_file, "frame0", H5P_DEFAULT));
}

PROGRAM(hdf5_dataspace_of_main, outside_state, create_shared_space) {
  H5Sselect_none(shared_space);
  yield();
  return text(H5Sget_select_npoints(shared_space));
}

PROGRAM(hdf5_error_handler, outside_state) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  yield();
  H5E_auto2_t handler = nullptr;
  void* data = nullptr;
  H5Eget_auto2(H5E_DEFAULT, &handler, &data);
  return text(handler == nullptr);
}

PROGRAM(hdf5_quiet_probe, hazard_free) {
  int missing = 0;
  for (int round = 0; round < rounds; ++round) {
    H5E_BEGIN_TRY { missing += H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0 ? 1 : 0; }
    H5E_END_TRY;
    yield();
  }
  return text(missing);
}

}  // namespace
}  // namespace suite
