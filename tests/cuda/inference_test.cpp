// Graphs, memory, the host's part, libraries and failures.
#include <gmock/gmock.h>

#include <thread>

#include "base/testing.h"
#include "cuda/gpus.h"
#include "engine/cuda/gpu.h"

namespace runoff::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Network small_cnn() {
  Network network;
  const std::string image =
      network.node("Relu", {network.conv(network.input(Shape{1, 16, 16, 16}), 16, 16)});
  const std::string rows = network.node("Reshape", {image, network.integers({-1, 128})});
  const std::string wide = network.node("MatMul", {rows, scaled_weight(network, {128, 130}, 128)});
  network.output(
      network.node("Gemm", {wide, scaled_weight(network, {140, 130}, 130), network.weight({140})},
                   {{"transB", int64_t{1}}}));
  return network;
}

TEST(GpuInference, EachShapeAndEachCallerGetsItsOwnResults) {
  const Network network = small_cnn();
  const auto first = network.load(on_gpu());
  const auto check = [&](Engine& engine, uint64_t seed) {
    Network source(seed);
    const auto cpu = network.load();
    for (const int64_t side : {4, 8, 4, 12, 8}) {
      const std::array inputs{source.uniform({1, 16, side, side})};
      EXPECT_TRUE(is_close(engine.run(inputs)[0], cpu->run(inputs)[0], 1e-5));
    }
  };
  std::jthread other([&, second = first->share()] { check(*second, 2); });
  check(*first, 3);
}

TEST(GpuInference, InputsAndOutputsMayStayOnTheDevice) {
  Network network;
  const std::string input = network.input(Shape{5, 3});
  network.output(network.node("Add", {input, input}));
  network.output(input);
  const Options gpu = on_gpu();
  EXPECT_TRUE(matches_on(network, gpu));
  EXPECT_TRUE(fails_with("device=cuda", [&] { network.load()->run_on_device(network.samples); }));

  auto& device = static_cast<cuda::Gpu&>(*gpu.device);
  const cuda::Context::Scope scope(*device.context());
  const auto memory = device.upload(network.samples[0].bytes());
  const auto first = network.load(gpu);
  const auto second = first->share();
  const Tensor twice =
      first->run_on_device(std::array{Tensor::view(network.samples[0].type(), memory.get())})[0];
  const Tensor copied = second->run_on_device(std::array{twice})[1];
  Tensor fetched(DType::float32, {5, 3});
  device.trials().download(copied.data(), {fetched.data(), fetched.bytes().size()});
  device.trials().wait();
  EXPECT_TRUE(is_close(fetched, network.run()[0], 0));
}

TEST(GpuInference, WhatHasNoKernelRunsOnTheHostAndSaysSo) {
  Network network;
  const std::string sums =
      network.node("CumSum", {network.node("Relu", {network.input(Shape{4, 9})}),
                              network.constant(Tensor::of(DType::int64, {}, Shape{1}))});
  network.output(network.node("Tanh", {sums}));
  // Its shape depends on the values.
  network.output(network.node("NonZero", {sums}));
  const Options gpu = on_gpu();
  EXPECT_TRUE(matches_on(network, gpu));
  std::map<std::string, bool> places;
  for (const StepOrigin& origin : network.load(gpu)->origins(network.samples)) {
    places[origin.op_type] = origin.is_on_device;
  }
  EXPECT_EQ(places, (std::map<std::string, bool>{
                        {"CumSum", false}, {"NonZero", false}, {"Relu", true}, {"Tanh", true}}));
  EXPECT_TRUE(fails_with<UnsupportedError>(
      "host memory", [&] { network.load(gpu)->run_on_device(network.samples); }));
}

TEST(GpuInference, AnIndexOutOfRangeFailsItsRunAlone) {
  Network network;
  network.output(network.node(
      "Gather", {network.weight({4, 3}), network.input(Tensor::of(DType::int64, {1}, Shape{3}))}));
  const auto engine = network.load(on_gpu());
  EXPECT_TRUE(fails_with(
      "out of range", [&] { engine->run(std::array{Tensor::of(DType::int64, {1}, Shape{4})}); }));
  EXPECT_TRUE(is_close(engine->run(network.samples)[0], network.run()[0], 0));
}

TEST_F(StandIn, ARunIsOneGraphBetweenTwoCopiesAndAllMemoryGoesBack) {
  const int64_t used = knob("USED_BYTES");
  {
    const Network network = small_cnn();
    const auto engine = network.load(on_gpu());
    engine->prepare({network.samples[0].type()});
    const std::array names{"LAUNCHES", "GRAPH_LAUNCHES", "UPLOADS", "DOWNLOADS"};
    for (const char* name : names) {
      knob(name) = 0;
    }
    engine->run(network.samples);
    EXPECT_THAT((Shape{knob(names[0]), knob(names[1]), knob(names[2]), knob(names[3])}),
                ElementsAre(0, 1, 1, 1));
  }
  EXPECT_EQ(knob("USED_BYTES"), used);
}

TEST_F(StandIn, TheHostCannotReadTheDevicesMemory) {
  const std::shared_ptr<std::byte> memory = on_gpu().device->allocate(4);
  EXPECT_DEATH(std::printf("%d", static_cast<int>(*static_cast<volatile std::byte*>(memory.get()))),
               "");
}

TEST_F(StandIn, AFailedCaptureGoesOnWithoutTheGraph) {
  const Turned failing("FAILS_CAPTURE", 0, 1);
  const Options gpu = on_gpu();
  EXPECT_TRUE(matches_on(small_cnn(), gpu));
  EXPECT_THAT(gpu.device->warnings(), ElementsAre(HasSubstr("could not be captured")));
}

TEST_F(StandIn, WhatWillNotDoIsNamedWithItsCure) {
  {
    const Turned small("MEMORY", int64_t{4} << 30U, 100'000);
    EXPECT_TRUE(fails_with<SystemError>("out of memory", [] { small_cnn().run(on_gpu()); }));
  }
  {
    const Turned old("VERSION", 99'000, 10'020);
    EXPECT_TRUE(fails_with<UnavailableError>("up to 10.2", [] { on_gpu(); }));
  }
  {
    const Turned turing("CAPABILITY", 86, 75);
    EXPECT_TRUE(fails_with<UnavailableError>("use fp32",
                                             [] { on_gpu({.precision = cuda::Precision::tf32}); }));
  }
  const Turned pascal("CAPABILITY", 86, 61);
  EXPECT_TRUE(fails_with<UnavailableError>("the GPU has 6.1", [] { on_gpu(); }));
  EXPECT_TRUE(fails_with<UnavailableError>("no GPU 3", [] { on_gpu({.ordinal = 3}); }));
}

TEST_F(StandIn, ALibraryTakesALayerOnlyIfItIsFasterAndRight) {
  if (os::is_windows) {
    GTEST_SKIP() << "the libraries' stand-ins are links";
  }
  const Network network = small_cnn();
  const auto methods = [&](int64_t time_ns, int64_t error_ppm) {
    const Turned time("LIBRARY_NS", 1'000'000, time_ns);
    const Turned error("LIBRARY_ERROR_PPM", 0, error_ppm);
    // So that the engine's own products take two launches, as a library's do.
    const Turned wide("MULTIPROCESSORS", 4, 64);
    const Options gpu = on_gpu({.library_folders = {stand_in_folder()}});
    EXPECT_TRUE(matches_on(network, gpu));
    return network.methods(gpu);
  };
  EXPECT_THAT(methods(1, 0), ElementsAre("cuDNN", "cuBLASLt", "cuBLASLt"));
  EXPECT_THAT(methods(20'000, 0), testing::Each("split tiles"));
  EXPECT_THAT(methods(1, 300), Not(Contains(HasSubstr("cu"))));
}

}  // namespace
}  // namespace runoff::engine
