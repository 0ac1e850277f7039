// The configuration of one of transformers' image processors, as runoff's settings.
#pragma once

#include <nlohmann/json.hpp>

#include "sources/own_processing.h"

namespace runoff {

// Nothing if the key is absent or null. Throws nlohmann::json::exception for another type.
template <class T>
std::optional<T> stated(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) {
    return std::nullopt;
  }
  return std::optional<T>(std::in_place, found->get<T>());
}

// `model_type` tells the processor's class where the configuration does not.
OwnProcessing translate_image_processor(const nlohmann::json& config,
                                        const std::string& model_type);

}  // namespace runoff
