// Lines of text as a corpus. Tokenising them is the timed preprocessing.
#pragma once

#include "graph/graph.h"
#include "workload/corpus.h"
#include "workload/processing.h"

namespace runoff {

inline constexpr size_t max_line_bytes = size_t{1} << 20U;

struct TextLine {
  Item item;
  std::string content;
};

// Those that are not blank, named "line 7".
std::vector<TextLine> read_lines(const Path& file);

// From one text to the model's inputs. It may be called from any thread.
std::function<TensorSet(const std::string&)> text_encoder(const std::vector<ValueInfo>& inputs,
                                                          const TextSteps& steps);

// `inputs` are the model's, with --shape applied. `input_name` is the one that takes the ids, or
// empty. `lines` may not be empty.
std::unique_ptr<Corpus> text_corpus(std::vector<TextLine> lines,
                                    const std::vector<ValueInfo>& inputs,
                                    const std::string& input_name, const TextSteps& steps,
                                    std::vector<std::string>& notes);

}  // namespace runoff
