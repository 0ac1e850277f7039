#include "race/reference.h"

#include <algorithm>
#include <utility>

#include "runtimes/catalog.h"
#include "runtimes/discovery.h"

namespace runoff {
namespace {

// Runs the workload's own model in the runtime's usual way, so it can stand for the runtime.
bool is_plain(const RuntimeSpec& spec) {
  return spec.model.empty() && spec.precision.empty() && spec.options.empty() &&
         spec.device == "cpu" && !spec.is_service() && !spec.via_dotnet;
}

}  // namespace

Reference::Reference(const Subject& subject, const std::vector<Seat>& seats, Collector& collector,
                     const std::string& wanted, Result& result)
    : seats_(seats),
      collector_(collector),
      result_(result),
      rows_(result.contestants),
      named_(!wanted.empty()),
      expected_(!named_ && subject.workload.has_expected()) {
  if (named_) {
    use_named(wanted);
  } else if (expected_) {
    result_.method.reference = "the expected outputs";
  } else {
    choose();
  }
}

Testimony Reference::testimony() {
  Testimony testimony;
  if (expected_) {
    for (const Sample& sample : collector_.chunk()) {
      testimony.answers.push_back(sample.expected);
    }
    return testimony;
  }
  if (runtime_.empty()) {
    return testimony;
  }
  testimony = row_       ? collector_.from_row(*row_, true)
              : pending_ ? *std::exchange(pending_, std::nullopt)
                         : collector_.from_outsider();
  if (testimony.answers.empty()) {
    absence_ = text("the reference, {}, failed after {}: {}", result_.method.reference,
                    counted(result_.method.parity_samples, "sample"),
                    (row_ ? rows_[*row_] : collector_.outsider()).reason);
    runtime_.clear();
  }
  return testimony;
}

bool Reference::is_original() const {
  return !runtime_.empty() && find_runtime(runtime_).form != Form::onnx;
}

bool Reference::use_row(size_t index) {
  if (collector_.from_row(index, true).answers.empty()) {
    return false;
  }
  for (Contestant& row : rows_) {
    row.is_reference = &row == &rows_[index];
  }
  row_ = index;
  runtime_ = rows_[index].runtime;
  result_.method.reference = rows_[index].name;
  return true;
}

bool Reference::use_outsider(const RuntimeSpec& spec) {
  collector_.appoint_outsider(spec);
  pending_ = collector_.from_outsider();
  if (pending_->answers.empty()) {
    return false;
  }
  runtime_ = spec.runtime;
  result_.method.reference = spec.name + (spec.runtime == "onnxruntime" ? " (unoptimised)" : "");
  return true;
}

std::optional<size_t> Reference::plain_row(const std::string& runtime) const {
  for (size_t index = 0; index < seats_.size(); ++index) {
    const auto& entry = seats_[index].entry;
    if (entry && entry->spec.runtime == runtime && is_plain(entry->spec)) {
      return index;
    }
  }
  return std::nullopt;
}

RuntimeSpec Reference::spec_for(const std::string& runtime) const {
  RuntimeSpec spec = parse_runtime_spec(runtime);
  if (const auto row = plain_row(runtime)) {
    spec.env = seats_[*row].entry->spec.env;
  }
  return spec;
}

void Reference::use_named(const std::string& wanted) {
  const auto named = std::ranges::find(rows_, wanted, &Contestant::name);
  const bool is_row = named != rows_.end();
  if (is_row ? !use_row(named - rows_.begin()) : !use_outsider(parse_runtime_spec(wanted))) {
    result_.method.reference_failed = true;
    absence_ = text("the reference, {}, could not run: {}", wanted,
                    (is_row ? *named : collector_.outsider()).reason);
  }
}

void Reference::choose() {
  for (const std::string runtime : {"torch", "tensorflow", "litert", "onnxruntime", "openvino"}) {
    // ONNX Runtime's rows are optimised, so they are judged too.
    const auto index = runtime == "onnxruntime" ? std::nullopt : plain_row(runtime);
    if (index ? use_row(*index) : use_outsider(spec_for(runtime))) {
      return;
    }
    const Contestant& row = index ? rows_[*index] : collector_.outsider();
    if (row.status == Status::failed) {
      result_.warnings.push_back(
          text("{} could not serve as the reference: {}", runtime, one_line(row.reason, 200)));
    }
  }
  for (size_t index = 0; index < rows_.size(); ++index) {
    if (rows_[index].runtime != "native" && rows_[index].model.empty() && use_row(index)) {
      return;
    }
  }
  absence_ = text("no other runtime could judge it; run `{}`, or give --expected outputs",
                  install_command("onnxruntime"));
}

}  // namespace runoff
