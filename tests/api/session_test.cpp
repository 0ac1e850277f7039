// The C interface and its C++ wrapper, on the library that holds the engine alone.
#include <gmock/gmock.h>
#include <runoff/runoff.hpp>

#include <array>
#include <thread>

#include "formats/encode.h"
#include "os/file.h"

namespace runoff {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// y = a * W - b, where W is twice the identity.
class Sessions : public testing::Test {
 protected:
  static constexpr int64_t width = 256;

  Sessions() {
    using namespace encode;
    Tensor twice(DType::float32, {width, width});
    for (int64_t row = 0; row < width; ++row) {
      twice.data<float>()[row * (width + 1)] = 2;
    }
    os::write_atomically(
        path_, model(input(value("a", DType::float32, {"rows", "256"})) +
                     input(value("b", DType::float32, {})) + weight(raw_tensor("w", twice)) +
                     node("MatMul", {"a", "w"}, "p") + node("Sub", {"p", "b"}, "y")));
  }

  static Outputs run(const Session& session, int64_t rows, float a, float b = 0) {
    const std::vector<float> values(rows * width, a);
    return session.run({{values, {rows, width}}, {std::array{b}, {}}});
  }

  template <class Work>
  static std::string failure_of(runoff_status status, const Work& work) {
    try {
      work();
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.status(), status);
      return failure.what();
    }
    return "no failure";
  }

  os::TemporaryFolder folder_;
  std::string path_ = (folder_.path() / "model.onnx").string();
};

TEST_F(Sessions, DescribeTheModel) {
  const Session session(path_);
  const std::vector<runoff_tensor> inputs = session.inputs();
  ASSERT_EQ(inputs.size(), 2U);
  EXPECT_STREQ(inputs[0].name, "a");
  EXPECT_THAT(std::vector(inputs[0].shape, inputs[0].shape + inputs[0].rank),
              ElementsAre(-1, width));
  EXPECT_EQ(inputs[1].rank, 0);
  EXPECT_STREQ(session.outputs().at(0).name, "y");
  EXPECT_EQ(session.runtime(), "native");
  EXPECT_EQ(session.runtime_version(), runoff_version());
}

TEST_F(Sessions, TakeNamedInputsInAnyOrder) {
  const std::vector<float> a(width, 3);
  const Outputs outputs = Session(path_).run({{std::array{1.0F}, {}, "b"}, {a, {1, width}, "a"}});
  EXPECT_EQ(outputs.values()[7], 5);
}

TEST_F(Sessions, LeaveOutputsAloneThroughLaterRunsAndTheirOwnEnd) {
  std::vector<Outputs> held;
  {
    const Session session(path_, {"native,threads=2"});
    for (int number = 0; number < 4; ++number) {
      held.push_back(run(session, 1, static_cast<float>(number)));
    }
  }
  for (int number = 0; number < 4; ++number) {
    EXPECT_EQ(held[number].values().back(), 2 * number);
  }
}

TEST_F(Sessions, GiveEightThreadsTheirOwnAnswers) {
  const Session session(path_, {"native,threads=2"});
  std::array<int, 8> wrong{};
  std::vector<std::jthread> threads;
  threads.reserve(wrong.size());
  for (int thread = 0; thread < std::ssize(wrong); ++thread) {
    threads.emplace_back([&, thread] {
      for (int call = 0; call < 30; ++call) {
        const int64_t rows = 1 + (thread + call) % 11;
        const Outputs outputs =
            run(session, rows, static_cast<float>(call), static_cast<float>(thread));
        wrong[thread] +=
            std::ranges::count(outputs.values(), 2 * call - thread) == rows * width ? 0 : 1;
      }
    });
  }
  threads.clear();
  EXPECT_THAT(wrong, testing::Each(0));
}

TEST_F(Sessions, RefuseBadTensorsAndRunAfterwards) {
  const Session session(path_);
  const std::vector<float> values(width + 1);
  const Shape shape{1, width};
  const runoff_tensor good{"a",          RUNOFF_FLOAT32, 2,
                           shape.data(), values.data(),  width * sizeof(float)};
  const auto complaint = [&](const std::function<void(runoff_tensor&)>& spoil) {
    std::array<runoff_tensor, 2> tensors{
        good, {"b", RUNOFF_FLOAT32, 0, nullptr, values.data(), sizeof(float)}};
    spoil(tensors[0]);
    return failure_of(RUNOFF_BAD_INPUT, [&] { session.run(tensors); });
  };
  const Shape sideways{width, 1};
  const Shape huge{int64_t{1} << 62, 4};
  EXPECT_THAT(complaint([](auto& tensor) { tensor.name = "c"; }), HasSubstr("no input \"c\""));
  EXPECT_THAT(complaint([](auto& tensor) { tensor.name = "b"; }), HasSubstr("given twice"));
  EXPECT_THAT(complaint([](auto& tensor) { tensor.dtype = RUNOFF_INT32; }),
              HasSubstr("takes float32"));
  EXPECT_THAT(complaint([](auto& tensor) { tensor.dtype = -7; }),
              HasSubstr("unknown element type"));
  EXPECT_THAT(complaint([](auto& tensor) { tensor.rank = -1; }), HasSubstr("needs a rank"));
  EXPECT_THAT(complaint([](auto& tensor) { tensor.bytes = 8; }), HasSubstr("takes 1024 bytes"));
  EXPECT_THAT(complaint([](auto& tensor) { tensor.data = nullptr; }), HasSubstr("NULL"));
  EXPECT_THAT(
      complaint([](auto& tensor) { tensor.data = static_cast<const char*>(tensor.data) + 1; }),
      HasSubstr("aligned"));
  EXPECT_THAT(complaint([&](auto& tensor) { tensor.shape = sideways.data(); }),
              HasSubstr("cannot be 256x1"));
  EXPECT_THAT(complaint([&](auto& tensor) { tensor.shape = huge.data(); }), HasSubstr("limit"));
  EXPECT_EQ(complaint([](auto&) {}), "no failure");
}

TEST_F(Sessions, TakeNullForAMistakeAndNotForAnAddress) {
  runoff_session* session = nullptr;
  runoff_outputs* outputs = nullptr;
  EXPECT_EQ(runoff_open(nullptr, nullptr, &session), RUNOFF_BAD_INPUT);
  EXPECT_EQ(runoff_open(path_.c_str(), nullptr, nullptr), RUNOFF_BAD_INPUT);
  EXPECT_EQ(runoff_run(nullptr, nullptr, 0, &outputs), RUNOFF_BAD_INPUT);
  const runoff_options unset{};
  EXPECT_EQ(runoff_open(path_.c_str(), &unset, &session), RUNOFF_BAD_INPUT);
  EXPECT_THAT(runoff_last_error(), HasSubstr("RUNOFF_DEFAULT_OPTIONS"));
  const runoff_options usual = RUNOFF_DEFAULT_OPTIONS;
  ASSERT_EQ(runoff_open(path_.c_str(), &usual, &session), RUNOFF_OK);
  EXPECT_EQ(runoff_run(session, nullptr, 2, &outputs), RUNOFF_BAD_INPUT);
  EXPECT_EQ(runoff_input(nullptr, 0), nullptr);
  EXPECT_EQ(runoff_outputs_at(outputs, 0), nullptr);
  runoff_outputs_free(outputs);
  runoff_close(session);
}

TEST_F(Sessions, OfTheEngineAloneNameTheLibraryThatDoesMore) {
  EXPECT_THAT(failure_of(RUNOFF_UNAVAILABLE, [&] { Session(path_, {"openvino"}); }),
              HasSubstr("-lrunoff"));
  EXPECT_THAT(failure_of(RUNOFF_UNAVAILABLE, [] { Session("result.json").runtime(); }),
              HasSubstr("-lrunoff"));
  EXPECT_THAT(failure_of(RUNOFF_BAD_INPUT, [&] { Session(path_, {"native,threads=9999999999"}); }),
              HasSubstr("threads=N"));
}

}  // namespace
}  // namespace runoff
