#include "runtime/memory/context.hpp"
