#pragma once

#include <sys/resource.h>

namespace perdure::test {

/// Until the scope ends, this process can create no file with anything in it.
class NoFileSpace {
 public:
  NoFileSpace() {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~NoFileSpace() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace perdure::test
