// Training for C++20: a network, layer by layer, and runoff_train.
#pragma once

#include <exception>
#include <functional>
#include <runoff/runoff.hpp>

namespace runoff {
inline namespace v1 {

// The list that --layers takes. A last dense layer for the classes or targets is added if need be.
class Network {
 public:
  Network& dense(int width) { return layer("dense", {width}); }
  // Padded to keep the image's size. With as many groups as channels it is depthwise.
  Network& conv(int filters, int kernel = 3, int stride = 1, int groups = 1) {
    return layer("conv", {filters, kernel, stride, groups});
  }
  Network& max_pool(int size = 2) { return layer("maxpool", {size}); }
  Network& average_pool(int size = 2) { return layer("avgpool", {size}); }
  // The mean over all pixels or tokens.
  Network& global_pool() { return layer("globalpool"); }
  Network& upsample(int factor = 2) { return layer("upsample", {factor}); }
  Network& batch_norm() { return layer("batchnorm"); }
  Network& layer_norm() { return layer("layernorm"); }
  Network& dropout(double share) { return layer("dropout:" + number_text(share)); }
  // relu, tanh, sigmoid, gelu, silu, elu or leaky-relu.
  Network& activation(const std::string& name) { return layer(name); }
  Network& relu() { return layer("relu"); }
  Network& embedding(int tokens, int width) { return layer("embedding", {tokens, width}); }
  // Adds a learned vector to each token.
  Network& positions() { return layer("positions"); }
  Network& attention(int heads) { return layer("attention", {heads}); }
  Network& flatten() { return layer("flatten"); }
  // Of one example.
  Network& reshape(std::initializer_list<int> sizes) { return layer("reshape", sizes); }
  // Adds what `block` makes of a value to that value.
  Network& residual(const Network& block) {
    return layer("skip").layer(block.layers()).layer("add");
  }

  const std::string& layers() const { return layers_; }

 private:
  Network& layer(const std::string& kind, std::initializer_list<int> numbers = {}) {
    layers_ += (layers_.empty() ? "" : ",") + kind;
    for (const int number : numbers) {
      layers_ += ":" + std::to_string(number);
    }
    return *this;
  }

  std::string layers_;
};

struct TrainingReport {
  // As `runoff train` writes them.
  std::string json;
  std::string html;
};

class Training {
 public:
  // A CSV table, a folder of class folders, or an .npz.
  explicit Training(std::string data) : data_(std::move(data)) {}
  // A row of each for every example. The values must outlive run().
  Training(const Input& x, const Input& y) : arrays_{x, y} {}

  // Any option of `runoff train`, without its dashes: set("target", "price"), set("epochs", 50).
  Training& set(std::string option, Field value) {
    options_.emplace_back(std::move(option), std::move(value));
    return *this;
  }
  Training& network(const Network& network) { return set("layers", network.layers()); }
  // Gets a line such as "epoch 3 of 50, loss 0.21", and the seconds left or -1. If it returns false
  // or throws, training stops and leaves a checkpoint.
  Training& on_progress(std::function<bool(std::string_view line, double left_s)> listener) {
    listener_ = std::move(listener);
    return *this;
  }

  // Writes the model.
  TrainingReport run(const std::string& output) const {
    struct Relay {
      const Training& owner;
      std::exception_ptr failure;
    } relay{*this, nullptr};
    const std::vector<runoff_pair> options = pairs_of(options_);
    const runoff_tensor x = arrays_.empty() ? runoff_tensor() : arrays_[0].tensor();
    const runoff_tensor y = arrays_.empty() ? runoff_tensor() : arrays_[1].tensor();
    const auto tell = [](void* context, const char* line, double left_s) {
      Relay& state = *static_cast<Relay*>(context);
      try {
        return !state.owner.listener_ || state.owner.listener_(line, left_s) ? 0 : 1;
      } catch (...) {
        state.failure = std::current_exception();
        return 1;
      }
    };
    const runoff_training request{sizeof(runoff_training),
                                  arrays_.empty() ? data_.c_str() : nullptr,
                                  &x,
                                  &y,
                                  output.c_str(),
                                  options.data(),
                                  options.size(),
                                  tell,
                                  &relay};
    runoff_report* made = nullptr;
    const runoff_status status = runoff_train(&request, &made);
    const std::unique_ptr<runoff_report, void (*)(runoff_report*)> report(made, runoff_report_free);
    if (relay.failure) {
      std::rethrow_exception(relay.failure);
    }
    if (status != RUNOFF_OK) {
      throw Failure(status, runoff_last_error());
    }
    return {runoff_report_json(made), runoff_report_html(made)};
  }

 private:
  std::string data_;
  std::vector<Input> arrays_;
  Row options_;
  std::function<bool(std::string_view, double)> listener_;
};

}  // namespace v1
}  // namespace runoff
