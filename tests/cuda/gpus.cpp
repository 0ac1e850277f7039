#include "cuda/gpus.h"

#include "engine/cuda/driver_api.h"
#include "os/library.h"

namespace runoff::engine {

bool is_real_gpu() {
  return os::variable("RUNOFF_TEST_GPU") == "real";
}

Path stand_in_folder() {
  return os::own_executable().parent_path() / "stand_in";
}

Options on_gpu(cuda::Settings settings) {
  settings.uses_libraries = !settings.library_folders.empty();
  settings.driver = is_real_gpu() ? Path() : stand_in_folder() / cuda::driver_library;
  return {.device = cuda::open_gpu(settings)};
}

int64_t& knob(const char* name, int64_t usual) {
  int (*find)(const char*, int64_t, int64_t**) = nullptr;
  os::Library(stand_in_folder() / cuda::driver_library).bind(find, "stand_in_knob");
  int64_t* place = nullptr;
  find(name, usual, &place);
  return *place;
}

testing::AssertionResult matches_on(const Network& network, const Options& gpu, double tolerance) {
  const std::vector<Tensor> wanted = network.run({.reference_only = true});
  const std::vector<Tensor> got = network.run(gpu);
  for (size_t index = 0; index < wanted.size(); ++index) {
    if (auto result = is_close(got.at(index), wanted[index], tolerance); !result) {
      return result << ", in output " << index;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace runoff::engine
