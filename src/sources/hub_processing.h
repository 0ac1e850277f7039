// The processing that a Hugging Face repository states in its JSON files, as runoff's settings.
#pragma once

#include <functional>

#include "sources/own_processing.h"

namespace runoff {

inline constexpr size_t max_hub_config_bytes = size_t{16} << 20U;
inline constexpr int max_hub_config_depth = 64;

// A file's content, or nothing if the repository lacks it. Throws InputError if it cannot be had,
// or is larger than the limit.
using ReadHubFile =
    std::function<std::optional<std::string>(const std::string& name, size_t limit)>;

struct HubProcessing {
  OwnProcessing own;
  // Even if the tokenizer is in a form that only transformers reads.
  bool takes_text = false;
  // sentence-transformers pools the bare encoder, whichever head its weights were saved under.
  bool without_head = false;
};

// What cannot be read or expressed becomes a warning.
HubProcessing read_hub_processing(const ReadHubFile& read);

}  // namespace runoff
