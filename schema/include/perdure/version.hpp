#pragma once

// A program that is written for one release compiles with every later one.

#define PERDURE_VERSION_MAJOR 0
#define PERDURE_VERSION_MINOR 2
#define PERDURE_VERSION_PATCH 0
