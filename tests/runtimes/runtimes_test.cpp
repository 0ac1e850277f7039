#include <cstdlib>

#include "base/testing.h"
#include "os/environment.h"
#include "runtimes/discovery.h"
#include "runtimes/spec.h"

namespace runoff {
namespace {

std::string names_of(const std::vector<std::string>& specs) {
  std::vector<std::string> names;
  for (const RuntimeSpec& spec : parse_runtime_specs(specs)) {
    names.push_back(spec.name);
  }
  return join(names, " ");
}

TEST(RuntimeSpec, ReadsEveryKey) {
  const RuntimeSpec spec = parse_runtime_spec(
      "openvino,name=a,device=CUDA:1,precision=bf16,threads=3,model=a,b.onnx,env=~/e,opt.K=1,2");
  EXPECT_EQ(spec.runtime, "openvino");
  EXPECT_EQ(spec.name, "a");
  EXPECT_EQ(spec.device, "cuda:1");
  EXPECT_EQ(spec.precision, "bf16");
  EXPECT_EQ(spec.threads, 3);
  EXPECT_EQ(spec.model, "a,b.onnx");
  EXPECT_EQ(spec.env, os::variable("HOME") + "/e");
  EXPECT_EQ(spec.options.at("K"), "1,2");
}

TEST(RuntimeSpec, ANameIsTheRuntimePlusWhatSetsItApart) {
  EXPECT_EQ(names_of({"native,device=cpu,precision=fp32", "openvino,threads=2,precision=bf16"}),
            "native openvino-bf16-2t");
  EXPECT_EQ(names_of({"onnxruntime,env=envs/1.26/", "command,exec=./a.py,model=m/int8.onnx"}),
            "onnxruntime-1.26 command-a-int8");
  EXPECT_EQ(names_of({"native", "native", "native"}), "native native-2 native-3");
}

TEST(RuntimeSpec, AMistakeIsNamedWithItsCure) {
  const std::map<std::string, std::string> cases = {
      {"ort", "the runtimes are native"},     {"native,openvino", "one -r for each"},
      {"native,colour=red", "the keys are"},  {"native,opt.=1", "the keys are"},
      {"native,threads=0", "from 1 to 4096"}, {"native,threads=4097", "from 1 to 4096"},
      {"native,precision=half", "give fp32"}, {"native,name=", "needs a value"},
      {"native,name=a,name=b", "twice"},      {"native,env=x", "does not apply"},
      {"native,exec=x", "exec=PATH"},         {"command", "exec=PATH"}};
  for (const auto& spec_and_words : cases) {
    EXPECT_TRUE(
        fails_with(spec_and_words.second, [&] { parse_runtime_spec(spec_and_words.first); }));
  }
  EXPECT_TRUE(fails_with("named \"a\"", [] { names_of({"native,name=a", "torch,name=a"}); }));
  EXPECT_TRUE(fails_with("limit of 64", [] { names_of({65, "native"}); }));
}

// Runs in an empty folder, with no environment active and no Python on PATH.
class Discovery : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::current_path(folder_.path());
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "PATH", "LD_LIBRARY_PATH"}) {
      variables_[name] = os::variable(name);
      unsetenv(name);
    }
  }

  void TearDown() override {
    std::filesystem::current_path(start_);
    for (const auto& [name, value] : variables_) {
      setenv(name.c_str(), value.c_str(), 1);
    }
  }

  static Path put(const Path& file) {
    std::filesystem::create_directories(file.parent_path());
    os::write_atomically(file, "");
    return std::filesystem::absolute(file);
  }

  static Path install(const Path& prefix) {
    return put(prefix / "lib/python3.11/site-packages/thing/libs/libthing.so.2");
  }

  static Path find(const Path& env = {}) {
    const Path library = find_runtime_library("thing", "thing/libs", env);
    return library.empty() ? library : std::filesystem::absolute(library);
  }

 private:
  os::TemporaryFolder folder_;
  Path start_ = std::filesystem::current_path();
  std::map<std::string, std::string> variables_;
};

TEST_F(Discovery, EachPlaceOutranksThoseAfterIt) {
  EXPECT_EQ(find(), Path());
  setenv("LD_LIBRARY_PATH", "system", 1);
  const Path system = put("system/libthing.so");
  EXPECT_EQ(find(), system);
  const Path local = install(".venv");
  EXPECT_EQ(find(), local);
  setenv("CONDA_PREFIX", "conda", 1);
  const Path conda = put("conda/lib/libthing.so");
  EXPECT_EQ(find(), conda);
  setenv("VIRTUAL_ENV", "active", 1);
  const Path active = install("active");
  EXPECT_EQ(find(), active);
  EXPECT_EQ(find(".venv"), local);
}

TEST_F(Discovery, ANamedEnvironmentHasNoFallback) {
  install(".venv");
  put("empty/bin/python");
  EXPECT_EQ(find("empty"), Path());
  EXPECT_EQ(find("missing"), Path());
}

TEST_F(Discovery, FindsAModuleAndItsVersionWithoutRunningPython) {
  const Path python = put(".venv/bin/python");
  EXPECT_FALSE(find_python_with("thing"));
  put(".venv/lib/python3.11/site-packages/thing/__init__.py");
  put(".venv/lib/python3.11/site-packages/Some_Thing-2.1+cpu.dist-info/METADATA");
  const Environment environment = find_python_with("thing").value();
  EXPECT_EQ(environment.python, python);
  EXPECT_EQ(environment.package_version("some-thing"), "2.1+cpu");
  EXPECT_EQ(environment.package_version("some"), "");
}

TEST_F(Discovery, TheInstallCommandMakesAnEnvironmentIfThereIsNone) {
  EXPECT_EQ(install_command("thing"), "python3 -m venv .venv && .venv/bin/pip install thing");
  put("my env/bin/python");
  put("my env/pyvenv.cfg");
  EXPECT_EQ(install_command("thing", "my env"), "'my env/bin/python' -m pip install thing");
}

TEST(RuntimeSpec, ARowThatSpellsOutItsDefaultNameMayEnterTwice) {
  EXPECT_EQ(parse_runtime_specs({"native", "native,name=native"})[1].name, "native-2");
  EXPECT_EQ(parse_runtime_specs({"tensorrt", "tensorrt"})[1].name, "tensorrt-2");
}

}  // namespace
}  // namespace runoff
