#pragma once

// What generated programs use.

#include <sys/socket.h>
#include <unistd.h>

#include <any>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <mutex>
#include <optional>
#include <random>
#include <shared_mutex>
#include <sstream>
#include <variant>

#include "safety/harness.hpp"
#include "safety/small_libraries.hpp"
