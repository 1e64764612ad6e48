#pragma once

// What generated programs use.

#include <sys/socket.h>
#include <unistd.h>

#include <any>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <sstream>
#include <variant>

#include "safety/harness.hpp"
