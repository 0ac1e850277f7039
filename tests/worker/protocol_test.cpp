#include "base/testing.h"
#include "os/interrupt.h"
#include "worker/client.h"
#include "worker/launch.h"
#include "worker/messages.h"

namespace runoff {
namespace {

// Reads a message's fields into a `T`, and writes them again.
template <class T>
void expect_round_trip(const std::string& line) {
  const Json message = parse_message(line);
  EXPECT_EQ(serialise_message(message.get<T>()), serialise_message(message));
}

TEST(Messages, HaveTheFieldsThatTheProtocolStates) {
  expect_round_trip<TensorPlace>(
      R"({"name": "x", "dtype": "bool", "shape": [1, 3], "file": "/in", "offset": 5000000000})");
  expect_round_trip<LoadOptions>(
      R"({"model": "/m.onnx", "device": "cuda:1", "precision": "bf16", "threads": 2,
          "optimize": false, "fixed_shapes": false, "options": {"key": "value"}, "outputs": ["y"],
          "inputs": [{"name": "x", "dtype": "float32", "shape": [1, 3],
                      "dimension_names": ["batch", ""]}]})");
  expect_round_trip<InEffect>(R"({"device": "cpu", "precision": "fp32", "threads": 2,
                                  "flush_denormals": false, "settings": {"mode": "eager"}})");
  expect_round_trip<SliceRequest>(R"({"first": 1, "untimed": 2, "batch": 3, "group": 4,
                                      "min_samples": 5, "max_samples": 6, "duration_ns": 7})");
  expect_round_trip<SliceTimes>(R"({"untimed_ns": 1, "samples_ns": [2, 3], "overhead_ns": 4})");
}

TEST(Messages, OnProfilesAndPlacementHaveTheirFieldsToo) {
  expect_round_trip<ProfileRequest>(
      R"({"warmup": 1, "min_calls": 2, "max_calls": 3, "duration_ns": 4, "folder": "/f"})");
  expect_round_trip<Recording>(
      R"({"by_node": true,
          "steps": [{"name": "k", "type": "Convolution", "op_type": "Conv", "device": "cuda",
                     "nodes": ["n"], "outputs": ["y"], "inserted": false, "open_ended": true}],
          "samples": [{"calls": 2, "call_ns": 9, "times_ns": [5], "starts_ns": [1]}]})");
  expect_round_trip<Placement>(R"({"devices": {"cpu": {"TopK": 1}, "cuda": {"Conv": 20}}})");
  for (const char* samples :
       {"[]", R"([{"call_ns": 0, "times_ns": [1]}])", R"([{"call_ns": 9, "times_ns": [-1]}])",
        R"([{"call_ns": 9, "times_ns": [1], "starts_ns": [1, 2]}])"}) {
    const Json reply = parse_message(
        text(R"({{"steps": [{{"name": "k", "type": "Neg"}}], "samples": {}}})", samples));
    EXPECT_TRUE(fails_with<Error>("worker's profile", [&] { reply.get<Recording>(); })) << samples;
  }
}

TEST(Messages, TakeWholeNumbersAsFloatsAndIgnoreUnknownFields) {
  const auto times =
      parse_message(R"({"untimed_ns": 0, "samples_ns": [2e3, 1e99], "overhead_ns": 0, "new": 1})")
          .get<SliceTimes>();
  EXPECT_EQ(times.samples_ns, (std::vector<int64_t>{2000, INT64_MAX}));
  EXPECT_EQ(parse_message(R"({"settings": {"n": [1]}})").get<InEffect>().settings.at("n"), "[1]");
}

TEST(Messages, AreObjectsOfAtMost32Levels) {
  const auto nested = [](size_t depth) {
    return R"({"text": "\"[[[[\\", "a":)" + std::string(depth - 1, '[') +
           std::string(depth - 1, ']') + "}";
  };
  EXPECT_EQ(parse_message(nested(32)).size(), 2);
  EXPECT_TRUE(fails_with<Error>("32 deep", [&] { parse_message(nested(33)); }));
  EXPECT_TRUE(fails_with<Error>("32 deep", [&] { parse_message(nested(1'000'000)); }));
  for (const char* bad : {"", "[]", "{", "loading...", "{} {}"}) {
    EXPECT_TRUE(fails_with<Error>("not a JSON object", [&] { parse_message(bad); })) << bad;
  }
}

TEST(TensorFile, AnyTensorsComeBackFromAlignedOffsets) {
  const os::TemporaryFolder folder;
  Random random(1);
  TensorSet written;
  for (size_t index = 0; index < 200; ++index) {
    written.push_back({"t", random_tensor(plain_dtypes[index % plain_dtypes.size()], random)});
  }
  const PlacedSample places = TensorWriter(folder.path() / "file").append(written);
  const TensorSet read = TensorReader().read(places);
  for (size_t index = 0; index < written.size(); ++index) {
    ASSERT_EQ(places.at(index).offset % 64, 0);
    ASSERT_TRUE(identical(read.at(index).tensor, written[index].tensor));
  }
}

const std::string greeting =
    R"({"protocol": 1, "version": "7", "capabilities": {"ops": ["load", "infer", "time"]}})";

// A worker that says its first line, and then one more after each request.
class Scripted : public testing::Test {
 protected:
  Worker start(const std::vector<std::string>& lines, const std::string& then = "",
               std::optional<double> timeout_s = {}) {
    os::catch_interrupts();
    os::Command command{{"/bin/sh", "-c",
                         R"(for line; do printf '%s\n' "$line" >&4; read r <&3; done; )" + then,
                         "sh"}};
    command.arguments.insert(command.arguments.end(), lines.begin(), lines.end());
    return {command, timeout_s, progress_};
  }

  testing::AssertionResult load_fails(const std::string& reply, std::string_view words) {
    return fails_with<Error>(words, [&] { start({greeting, reply}).load({}); });
  }

  TensorSet infer(const std::string& place) {
    const std::string reply =
        R"({"id": 1, "outputs": [{"name": "y", "dtype": "uint8", )" + place + "}]}";
    return start({greeting, reply}).infer({}, output_);
  }

  SliceTimes time(const std::string& samples) {
    const std::string reply =
        R"({"id": 1, "untimed_ns": 0, "overhead_ns": 0, "samples_ns": )" + samples + "}";
    return start({greeting, reply}).time({.min_samples = 2, .max_samples = 3});
  }

  Progress progress_;
  os::TemporaryFolder folder_;
  Path output_ = folder_.path() / "outputs";
};

TEST_F(Scripted, TheGreetingSettlesVersionAndOperations) {
  EXPECT_EQ(start({greeting}).version(), "7");
  EXPECT_TRUE(fails_with<Error>("does not offer `bind`", [&] { start({greeting}).bind({}); }));
  EXPECT_TRUE(fails_with<Error>("speaks protocol 2", [&] { start({R"({"protocol": 2})"}); }));
  EXPECT_TRUE(fails_with<Error>("breaks the protocol", [&] { start({R"({"protocol": 1})"}); }));
  EXPECT_TRUE(fails_with<UnavailableError>("no driver", [&] {
    start({R"({"error": {"kind": "unavailable", "message": "no driver"}})"});
  }));
}

TEST_F(Scripted, ABadReplyFailsWithItsCause) {
  EXPECT_EQ(start({greeting, R"({"id": 1, "threads": 3})"}).load({}).threads, 3);
  EXPECT_TRUE(load_fails(R"({"id": 1, "error": {"message": "bad\n\u001bopset"}})", "bad ?opset"));
  EXPECT_TRUE(load_fails(R"({"id": 2})", "another request"));
  EXPECT_TRUE(load_fails(R"({"id": 1, "device": 5})", "breaks the protocol"));
  EXPECT_TRUE(load_fails(R"({"id": 1, "error": "text"})", "breaks the protocol"));
  EXPECT_TRUE(load_fails("Loading...", "not a JSON object: Loading..."));
}

TEST_F(Scripted, ADeathOrAHangIsReportedWithTheActivity) {
  EXPECT_TRUE(fails_with<Error>("status 3 during `load`; its last output: oh no",
                                [&] { start({greeting}, "echo oh no >&2; exit 3").load({}); }));
  EXPECT_TRUE(fails_with<Error>("hung during start-up", [&] { start({}, "sleep 600", 0.01); }));
}

TEST_F(Scripted, OutputsAreCopiedAndMustLieInTheirFile) {
  const std::string place = R"("shape": [2], "offset": 1, "file": "/ignored")";
  EXPECT_TRUE(fails_with<Error>("No such file", [&] { infer(place); }));
  os::write_atomically(output_, "\x01\x02\x03");
  const TensorSet outputs = infer(place);
  os::WritableFile(output_).write_at(0, as_bytes("abc"));
  EXPECT_EQ(values_of(outputs.at(0).tensor), (Values{2, 3}));
  EXPECT_TRUE(fails_with<Error>("within its file", [&] { infer(R"("shape": [4], "offset": 0)"); }));
  EXPECT_TRUE(
      fails_with<Error>("within its file", [&] { infer(R"("shape": [1], "offset": -1)"); }));
  EXPECT_TRUE(fails_with<Error>("negative", [&] { infer(R"("shape": [-1], "offset": 0)"); }));
}

TEST_F(Scripted, ImpossibleTimesFailTheWorker) {
  EXPECT_EQ(time("[5, 6]").samples_ns.size(), 2);
  for (const char* samples : {"[]", "[5]", "[5, 5, 5, 5]", "[5, 0]", "[5, -5]"}) {
    EXPECT_TRUE(fails_with<Error>("impossible", [&] { time(samples); })) << samples;
  }
  EXPECT_TRUE(fails_with<Error>("do not add up", [&] { time("[1e18, 1e18]"); }));
}

TEST_F(Scripted, EveryWorkerStartsWithTelemetryOffAndItsThreadCount) {
  Progress silence;
  const Launch launch =
      find_launch(parse_runtime_spec("command,exec=sh"), 3, folder_.path(), silence);
  EXPECT_TRUE(launch.location.is_absolute());
  EXPECT_EQ(launch.command.variables.at("ORT_DISABLE_TELEMETRY"), "1");
  EXPECT_EQ(launch.command.variables.at("OMP_NUM_THREADS"), "3");
}

TEST_F(Scripted, WhatIsMissingIsUnavailableWithItsCure) {
  Progress silence;
  const auto unavailable = [&](const std::string& spec, std::string_view words) {
    return fails_with<UnavailableError>(
        words, [&] { find_launch(parse_runtime_spec(spec), 1, folder_.path(), silence); });
  };
  EXPECT_TRUE(unavailable("openvino,env=" + folder_.path().string(), "pip install openvino"));
  EXPECT_TRUE(unavailable("native,device=npu", "device npu"));
  EXPECT_TRUE(unavailable("command,exec=sh -c true", "no arguments"));
}

}  // namespace
}  // namespace runoff
