// The GPU that a test runs on: the stand-in, or a real one if RUNOFF_TEST_GPU is "real".
#pragma once

#include "engine/cuda/cuda.h"
#include "engine/properties.h"

namespace runoff::engine {

bool is_real_gpu();
// Without libraries, unless `settings` names folders for them.
Options on_gpu(cuda::Settings settings = {});
Path stand_in_folder();
// The stand-in's setting or counter.
int64_t& knob(const char* name, int64_t usual = 0);

// Sets one for a while.
class Turned {
 public:
  Turned(const char* name, int64_t usual, int64_t value)
      : knob_(knob(name, usual)), before_(std::exchange(knob_, value)) {}
  ~Turned() { knob_ = before_; }
  Turned(const Turned&) = delete;
  Turned& operator=(const Turned&) = delete;

 private:
  int64_t& knob_;
  int64_t before_;
};

// For the tests that turn or read knobs.
class StandIn : public testing::Test {
 protected:
  void SetUp() override {
    if (is_real_gpu()) {
      GTEST_SKIP() << "it is about the stand-in";
    }
  }
};

// Against the reference kernels of the CPU.
testing::AssertionResult matches_on(const Network& network, const Options& gpu,
                                    double tolerance = 1e-5);

}  // namespace runoff::engine
