// Corpora that are made of others: one after another, side by side, or with more known about them.
#pragma once

#include <set>

#include "workload/corpus.h"

namespace runoff {

inline constexpr size_t max_samples = 50'000;
// Of one table or text file, and of the files under one folder.
inline constexpr size_t max_rows = 1'000'000;

void require_within_sample_limit(size_t samples);
void require_within_row_limit(size_t rows, const std::string& file);
// For data of different names. A single sample goes with every other.
void require_as_many_samples(size_t some, size_t others);

// Never empty.
using SharedCorpus = std::shared_ptr<const Corpus>;

// The inputs, or outputs, that it holds.
std::set<std::string> supplied_names(const Corpus& corpus);
// Reads and processes a sample.
TensorSet tensors_of(const Corpus& corpus, size_t sample);

// Each of these takes at least one part.
SharedCorpus in_sequence(std::vector<SharedCorpus> parts);
// Pairs the samples in order.
SharedCorpus side_by_side(std::vector<SharedCorpus> parts);
// Parts for the same names follow each other; those for different names go side by side.
SharedCorpus combine(const std::vector<SharedCorpus>& parts);

// Each member has one entry for each sample, or is empty and changes nothing.
struct Annotations {
  std::vector<std::string> names;
  std::vector<std::vector<Item>> items;
  SharedCorpus expected;
};

SharedCorpus annotated(SharedCorpus corpus, Annotations annotations);

// "line 3", or "line 3 to line 6".
std::string batch_name(const std::vector<Item>& items);
// Says so if `count` rows leave the last batch short.
void note_filled_batch(size_t count, size_t batch, std::string_view noun,
                       std::vector<std::string>& notes);

}  // namespace runoff
