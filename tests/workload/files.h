// A fixture that writes a user's files, and builds a workload from them.
#pragma once

#include "base/testing.h"
#include "formats/npy.h"
#include "workload/declare.h"
#include "workload/workload.h"

namespace runoff {

using Strings = std::vector<std::string>;

inline bool noted(const Workload& workload, std::string_view words) {
  return contains(join(workload.notes, "\n"), words);
}

// One field of every item, across the samples.
inline Strings items_of(const Workload& workload, std::string Item::*field) {
  Strings values;
  for (size_t sample = 0; sample < workload.size(); ++sample) {
    for (const Item& item : workload.corpus->items(sample)) {
      values.push_back(item.*field);
    }
  }
  return values;
}

// One input's values, across the samples.
inline Values all_values(const Workload& workload, size_t input = 0) {
  Values values;
  for (size_t sample = 0; sample < workload.size(); ++sample) {
    const Values more = values_of(workload.sample(sample).prepared.inputs.at(input).tensor);
    values.insert(values.end(), more.begin(), more.end());
  }
  return values;
}

class UserFiles : public testing::Test {
 protected:
  std::string path(const std::string& name) const {
    const Path file = folder_.path() / name;
    std::filesystem::create_directories(file.parent_path());
    return file.string();
  }

  std::string write(const std::string& name, std::string_view content) const {
    os::write_atomically(path(name), content);
    return path(name);
  }

  std::string save(const std::string& name, const Tensor& array) const {
    write_npy(path(name), array);
    return path(name);
  }

  std::string save(const std::string& name, const Values& values,
                   DType dtype = DType::float32) const {
    return save(name, Tensor::of(dtype, {1, std::ssize(values)}, values));
  }

  Workload build(const Strings& inputs) const {
    WorkloadRequest request = request_;
    request.inputs = inputs;
    return build_workload(graph_, request);
  }

  testing::AssertionResult refuses(const Strings& inputs, std::string_view words) const {
    return fails_with(words, [&] { build(inputs); });
  }

  Graph graph_{.inputs = {declare("x", "n,2")}, .outputs = {declare("y", "n,2")}};
  WorkloadRequest request_;

 private:
  os::TemporaryFolder folder_;
};

}  // namespace runoff
