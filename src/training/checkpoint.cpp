#include "training/checkpoint.h"

#include "base/error.h"
#include "formats/npy.h"

namespace runoff::training {
namespace {

constexpr int64_t checkpoint_format = 1;
constexpr std::string_view state_prefix = "state/";
constexpr std::string_view best_prefix = "best/";

// It tells mistakes apart, not attacks, and so can be as quick as memory.
class Digest {
 public:
  void add(Bytes bytes) {
    for (; !bytes.empty(); bytes = bytes.subspan(std::min(bytes.size(), sizeof(uint64_t)))) {
      uint64_t word = 0;
      bytes.size() >= sizeof(word) ? std::memcpy(&word, bytes.data(), sizeof(word))
                                   : std::memcpy(&word, bytes.data(), bytes.size());
      state_ = (state_ ^ (state_ >> 29U)) * 0x9E3779B97F4A7C15U + word;
    }
    state_ = engine::subkey(state_, 0);
  }
  void add(std::string_view words) { add(as_bytes(words)); }
  std::string finish() const { return text("{:016x}", state_); }

 private:
  uint64_t state_ = 0;
};

}  // namespace

std::string fingerprint_of(const engine::Lesson& lesson) {
  Digest digest;
  for (const Tensor& tensor : {lesson.inputs, lesson.targets, lesson.rows}) {
    digest.add(tensor.bytes());
  }
  for (const Node& node : lesson.model.graph.nodes) {
    digest.add(node.op_type + join(node.inputs, ","));
  }
  for (const auto& [name, stored] : lesson.model.graph.weights) {
    digest.add(stored.load().bytes());
  }
  digest.add(std::as_bytes(std::span(lesson.class_weights)));
  digest.add(text("{} {} {} {} {} {}", join(lesson.parameters, ","), lesson.batch, lesson.shuffles,
                  lesson.seed, static_cast<int>(lesson.loss.kind),
                  static_cast<int>(lesson.update.method)));
  return digest.finish();
}

void write_checkpoint(const Path& file, const Checkpoint& checkpoint) {
  std::vector<double> losses;
  for (const Epoch& epoch : checkpoint.epochs) {
    losses.insert(losses.end(), {epoch.loss, epoch.held_out_loss});
  }
  const std::string& print = checkpoint.fingerprint;
  TensorSet arrays{
      {"format", Tensor::of(DType::int64, {}, Shape{checkpoint_format})},
      {"fingerprint", Tensor::view({DType::uint8, {std::ssize(print)}}, print.data())},
      {"losses", Tensor::of(DType::float64, {std::ssize(checkpoint.epochs), 2}, losses)}};
  for (const auto& [name, tensor] : checkpoint.state) {
    arrays.push_back({text("{}{}", state_prefix, name), tensor});
  }
  for (const auto& [name, tensor] : checkpoint.best_weights) {
    arrays.push_back({text("{}{}", best_prefix, name), tensor});
  }
  write_npz(file, arrays);
}

Checkpoint parse_checkpoint(const TensorSet& arrays) {
  const Tensor* format = find_tensor(arrays, "format");
  const Tensor* print = find_tensor(arrays, "fingerprint");
  const Tensor* losses = find_tensor(arrays, "losses");
  if (format != nullptr && format->size() == 1 && format->at<int64_t>(0) > checkpoint_format) {
    throw InputError("a later runoff wrote it");
  }
  if (format == nullptr || print == nullptr || losses == nullptr) {
    throw InputError("it is not a checkpoint");
  }
  Checkpoint checkpoint{std::string(as_text(print->bytes()))};
  for (int64_t index = 0; index + 1 < losses->size(); index += 2) {
    checkpoint.epochs.push_back({losses->at<double>(index), losses->at<double>(index + 1)});
  }
  // Copies, so that the file can be replaced.
  for (const auto& [name, tensor] : arrays) {
    if (name.starts_with(state_prefix)) {
      checkpoint.state.push_back({name.substr(state_prefix.size()), tensor.clone()});
    } else if (name.starts_with(best_prefix)) {
      checkpoint.best_weights.push_back({name.substr(best_prefix.size()), tensor.clone()});
    }
  }
  return checkpoint;
}

}  // namespace runoff::training
