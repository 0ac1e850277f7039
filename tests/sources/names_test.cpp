#include <gmock/gmock.h>

#include <random>

#include "sources/hub_name.h"
#include "sources/origin.h"

namespace runoff {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Only what the recognition looks at: the two signatures, the pickle and the entries' names.
std::string archive(const std::string& entries, const std::string& pickle = "") {
  return "PK\x03\x04" + pickle + entries + "PK\x05\x06";
}

class Identify : public testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& content) const {
    os::write_atomically(folder_.path() / name, content);
    return (folder_.path() / name).string();
  }

  static void expect_refusal(const std::string& name, const std::string& words) {
    EXPECT_THAT([&] { identify_source(name); }, ThrowsMessage<InputError>(HasSubstr(words)));
  }

  os::TemporaryFolder folder_;
};

TEST_F(Identify, PrefixesNameALibraryOrTheHub) {
  EXPECT_EQ(identify_source("timm:resnet18.a1_in1k").kind, SourceKind::timm);
  EXPECT_EQ(identify_source("timm:resnet18.a1_in1k").name, "resnet18.a1_in1k");
  EXPECT_EQ(identify_source("torchvision:resnet50").kind, SourceKind::torchvision);
  EXPECT_EQ(identify_source("hf:owner/name/model.onnx").kind, SourceKind::hub);
  expect_refusal("timm:", "lacks the model's name");
  expect_refusal("tim:resnet18", "timm:NAME");
}

TEST_F(Identify, TorchFilesGoByTheirContent) {
  EXPECT_EQ(identify_source(file("a.pt", archive("a/archive_format a/data.pkl"))).kind,
            SourceKind::pt2);
  EXPECT_EQ(identify_source(file("b.bin", archive("b/data.pkl b/constants.pkl"))).kind,
            SourceKind::torchscript);
  EXPECT_EQ(identify_source(file("c.pt", archive("c/data.pkl", "ultralytics.nn.tasks"))).kind,
            SourceKind::ultralytics);
}

TEST_F(Identify, AFileCalledOnnxIsNeverTakenForCode) {
  EXPECT_EQ(identify_source(file("a.onnx", archive("a/archive_format"))).kind, SourceKind::onnx);
  EXPECT_EQ(identify_source(file("a.ONNX", archive("a/constants.pkl"))).kind, SourceKind::onnx);
}

TEST_F(Identify, OtherFilesAreRefusedForWhatTheyAre) {
  expect_refusal(file("a.pth", archive("a/data.pkl")), "--weights");
  expect_refusal(file("b.pt", archive("b/data.pkl", "_forward_pre_hooks")), "pickled module");
  expect_refusal(file("c.pt2", archive("c/archive_format c/data/aotinductor/x")), "AOTInductor");
  expect_refusal(file("d.pt", "PK\x03\x04 d/data.pkl"), "cut off");
  expect_refusal(file("e.zip", archive("photo.jpg")), "unpack it");
  expect_refusal(file("f.pt", "version https://git-lfs.github.com"), "git lfs pull");
  expect_refusal(file("g.pt", ""), "empty");
  expect_refusal(folder_.path().string(), "is a folder");
}

TEST_F(Identify, APythonFileNeedsItsFunction) {
  const std::string code = file("a:b.py", "");
  EXPECT_EQ(identify_source(code + ":build").kind, SourceKind::function);
  EXPECT_EQ(identify_source(code + ":build").part, "build");
  expect_refusal(code, "a:b.py:build");
  expect_refusal(code + ":", "function's name is missing");
  expect_refusal(code + ".py:build", "there is no file");
}

TEST_F(Identify, OnlyUltralyticsOwnArchitecturesNeedNoFile) {
  EXPECT_EQ(identify_source("yolov8n.yaml").kind, SourceKind::ultralytics);
  expect_refusal("absent.yaml", "there is no file");
  expect_refusal("yolov8n.pt", "yolov8n.yaml");
}

TEST(HubName, SplitsIntoRepositoryRevisionAndFile) {
  const HubName full = parse_hub_name("owner/name@v1.0/onnx/model fp16.onnx");
  EXPECT_EQ(full.repository, "owner/name");
  EXPECT_EQ(full.revision, "v1.0");
  EXPECT_EQ(full.file, "onnx/model fp16.onnx");
  const HubName bare = parse_hub_name("gpt2");
  EXPECT_EQ(bare.repository, "gpt2");
  EXPECT_EQ(bare.revision, "main");
  EXPECT_EQ(bare.file, "");
}

TEST(HubName, RefusesWhatIsNoName) {
  for (const char* name : {"", "/", "a/", "/a", "../a", "a/..", "a/b/../c", "a/b//c", "a/b@",
                           "a/b@..", "a--b/c", "a b/c", "a/b?x", "a/b/c\\d"}) {
    EXPECT_THROW(parse_hub_name(name), InputError) << name;
  }
}

TEST(HubName, AnAcceptedNameNeverLeavesItsFolder) {
  const std::vector<std::string> pieces = {"a", "b", "..", ".", "/", "/", "@", "\\", {'\0'}};
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string name = trial % 2 == 0 ? "a/b" : "";
    for (size_t left = random() % 8; left > 0; --left) {
      name += pieces[random() % pieces.size()];
    }
    try {
      const HubName parsed = parse_hub_name(name);
      const Path joined = Path("/cache") / parsed.repository / parsed.revision / parsed.file;
      ASSERT_EQ(joined.string(), joined.lexically_normal().string());
      ASSERT_TRUE(joined.string().starts_with("/cache/")) << name;
      accepted += parsed.file.empty() ? 0 : 1;
    } catch (const InputError&) {
      continue;
    }
  }
  EXPECT_GT(accepted, 100);
}

TEST(HubName, AFileNameIsEncodedForItsUrl) {
  EXPECT_EQ(url_path("onnx/a b#?%\xC3\xA9.onnx"), "onnx/a%20b%23%3F%25%C3%A9.onnx");
}

}  // namespace
}  // namespace runoff
