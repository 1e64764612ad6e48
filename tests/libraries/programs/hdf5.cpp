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

}  // namespace
}  // namespace suite
