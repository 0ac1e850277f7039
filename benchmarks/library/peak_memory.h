// How the embedding programs hand over to benchmarks/embedding.py.
#pragma once

#include <cstdio>

// Waits until stdin ends, so that the peak memory and the libraries can be read from outside.
inline void report_prediction(float value) {
  std::printf("%g\n", value);
  std::fflush(stdout);
  std::getchar();
}
