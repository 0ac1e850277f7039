#include "workload/combine.h"

#include <algorithm>
#include <map>

namespace runoff {
namespace {

class Sequence : public Corpus {
 public:
  explicit Sequence(std::vector<SharedCorpus> parts) : parts_(std::move(parts)) {
    for (const SharedCorpus& part : parts_) {
      starts_.push_back(starts_.back() + part->size());
    }
    require_within_sample_limit(starts_.back());
  }

  size_t size() const override { return starts_.back(); }
  Content content() const override { return parts_[0]->content(); }
  std::optional<ImageSteps> image_steps() const override { return parts_[0]->image_steps(); }

  // Samples that have only a number are counted across the parts.
  std::string name(size_t sample) const override {
    const std::string own = ask(sample, &Corpus::name);
    const bool is_numbered = own == Corpus::name(sample - starts_[part_of(sample)]);
    return is_numbered ? Corpus::name(sample) : own;
  }

  std::vector<ShapeSpec> shapes(size_t sample) const override {
    return ask(sample, &Corpus::shapes);
  }
  std::unique_ptr<Request> open(size_t sample) const override { return ask(sample, &Corpus::open); }
  std::vector<Item> items(size_t sample) const override { return ask(sample, &Corpus::items); }

 private:
  size_t part_of(size_t sample) const {
    return std::ranges::upper_bound(starts_, sample) - starts_.begin() - 1;
  }

  template <class Answer>
  Answer ask(size_t sample, Answer (Corpus::*question)(size_t) const) const {
    const size_t part = part_of(sample);
    return (*parts_.at(part).*question)(sample - starts_[part]);
  }

  std::vector<SharedCorpus> parts_;
  std::vector<size_t> starts_ = {0};
};

class JointRequest : public Request {
 public:
  explicit JointRequest(std::vector<std::unique_ptr<Request>> parts) : parts_(std::move(parts)) {}

  void decode() override {
    for (const auto& part : parts_) {
      part->decode();
    }
  }

  Prepared preprocess() override {
    Prepared whole;
    for (const auto& part : parts_) {
      Prepared prepared = part->preprocess();
      whole.inputs.insert(whole.inputs.end(), prepared.inputs.begin(), prepared.inputs.end());
      if (whole.framings.empty()) {
        whole.framings = std::move(prepared.framings);
      }
    }
    return whole;
  }

 private:
  std::vector<std::unique_ptr<Request>> parts_;
};

class SideBySide : public Corpus {
 public:
  // The part that comes first after sorting names the samples.
  explicit SideBySide(std::vector<SharedCorpus> parts) : parts_(std::move(parts)) {
    std::ranges::stable_sort(parts_, std::greater(), [](const SharedCorpus& part) {
      return std::pair(part->size(), part->is_raw());
    });
    for (const SharedCorpus& part : parts_) {
      require_as_many_samples(parts_[0]->size(), part->size());
    }
  }

  size_t size() const override { return parts_[0]->size(); }
  std::string name(size_t sample) const override { return parts_[0]->name(sample); }

  Content content() const override {
    const auto raw = std::ranges::find_if(parts_, &Corpus::is_raw);
    return raw == parts_.end() ? Content::arrays : (*raw)->content();
  }

  std::optional<ImageSteps> image_steps() const override {
    const auto found = std::ranges::find(parts_, Content::pictures, &Corpus::content);
    return found == parts_.end() ? std::nullopt : (*found)->image_steps();
  }

  std::vector<ShapeSpec> shapes(size_t sample) const override {
    std::vector<ShapeSpec> specs;
    for (const SharedCorpus& part : parts_) {
      for (ShapeSpec& spec : part->shapes(sample % part->size())) {
        if (std::ranges::count(specs, spec.name, &ShapeSpec::name) != 0) {
          throw InputError("\"{}\" is given twice for one sample; give it once", spec.name);
        }
        specs.push_back(std::move(spec));
      }
    }
    return specs;
  }

  std::unique_ptr<Request> open(size_t sample) const override {
    std::vector<std::unique_ptr<Request>> requests;
    requests.reserve(parts_.size());
    for (const SharedCorpus& part : parts_) {
      requests.push_back(part->open(sample % part->size()));
    }
    return std::make_unique<JointRequest>(std::move(requests));
  }

  // Those of a part that has one sample for all the others' would be counted many times over.
  std::vector<Item> items(size_t sample) const override {
    std::vector<Item> items;
    for (const SharedCorpus& part : parts_) {
      if (items.empty() && part->size() == size()) {
        items = part->items(sample);
      }
    }
    return items;
  }

 private:
  std::vector<SharedCorpus> parts_;
};

class Annotated : public Corpus {
 public:
  Annotated(SharedCorpus inner, Annotations known)
      : inner_(std::move(inner)), known_(std::move(known)) {}

  size_t size() const override { return inner_->size(); }
  Content content() const override { return inner_->content(); }
  std::optional<ImageSteps> image_steps() const override { return inner_->image_steps(); }
  std::vector<ShapeSpec> shapes(size_t sample) const override { return inner_->shapes(sample); }
  std::unique_ptr<Request> open(size_t sample) const override { return inner_->open(sample); }

  std::string name(size_t sample) const override {
    return known_.names.empty() ? inner_->name(sample) : known_.names.at(sample);
  }
  std::vector<Item> items(size_t sample) const override {
    return known_.items.empty() ? inner_->items(sample) : known_.items.at(sample);
  }
  TensorSet expected(size_t sample) const override {
    return known_.expected ? tensors_of(*known_.expected, sample) : inner_->expected(sample);
  }

 private:
  SharedCorpus inner_;
  Annotations known_;
};

}  // namespace

void require_within_sample_limit(size_t samples) {
  if (samples > max_samples) {
    throw InputError("{} samples are past the limit of {}; give fewer", samples, max_samples);
  }
}

void require_within_row_limit(size_t rows, const std::string& file) {
  if (rows > max_rows) {
    throw InputError("{} holds more than the limit of {} entries; give a part of it", file,
                     max_rows);
  }
}

void require_as_many_samples(size_t some, size_t others) {
  if (some != others && some != 1 && others != 1) {
    throw InputError(
        "the data holds {} samples for one name and {} for another; give as many of each", some,
        others);
  }
}

std::set<std::string> supplied_names(const Corpus& corpus) {
  std::set<std::string> names;
  for (const ShapeSpec& spec : corpus.shapes(0)) {
    names.insert(spec.name);
  }
  return names;
}

TensorSet tensors_of(const Corpus& corpus, size_t sample) {
  const std::unique_ptr<Request> request = corpus.open(sample);
  request->decode();
  return request->preprocess().inputs;
}

SharedCorpus in_sequence(std::vector<SharedCorpus> parts) {
  return parts.size() == 1 ? parts[0] : std::make_shared<Sequence>(std::move(parts));
}

SharedCorpus side_by_side(std::vector<SharedCorpus> parts) {
  if (parts.size() == 1) {
    return parts[0];
  }
  SharedCorpus whole = std::make_shared<SideBySide>(std::move(parts));
  // Finds a name that is given twice.
  for (size_t sample = 0; sample < whole->size(); ++sample) {
    whole->shapes(sample);
  }
  return whole;
}

SharedCorpus combine(const std::vector<SharedCorpus>& parts) {
  std::map<std::set<std::string>, std::vector<SharedCorpus>> series;
  for (const SharedCorpus& part : parts) {
    series[supplied_names(*part)].push_back(part);
  }
  std::vector<SharedCorpus> sequences;
  sequences.reserve(series.size());
  for (auto& [names, alike] : series) {
    sequences.push_back(in_sequence(std::move(alike)));
  }
  return side_by_side(std::move(sequences));
}

SharedCorpus annotated(SharedCorpus corpus, Annotations annotations) {
  return std::make_shared<Annotated>(std::move(corpus), std::move(annotations));
}

std::string batch_name(const std::vector<Item>& items) {
  return items.size() == 1 ? items[0].name : text("{} to {}", items[0].name, items.back().name);
}

void note_filled_batch(size_t count, size_t batch, std::string_view noun,
                       std::vector<std::string>& notes) {
  if (count % batch != 0) {
    notes.push_back(text("the last {} is repeated to fill a batch of {}", noun, batch));
  }
}

}  // namespace runoff
