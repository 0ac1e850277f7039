// The protocol's messages as JSON, for both of its ends. See docs/protocol.md.
#pragma once

#include <nlohmann/json.hpp>

#include "runtimes/findings.h"
#include "runtimes/recording.h"
#include "worker/drive.h"
#include "worker/tensor_file.h"
#include "worker/timing_loop.h"

namespace runoff {

using Json = nlohmann::json;

inline constexpr int protocol_version = 1;
inline constexpr int max_message_depth = 32;

// Throws Error unless the line is a JSON object within the limits.
Json parse_message(const std::string& line);
std::string serialise_message(const Json& message);

void to_json(Json& json, const TensorPlace& place);
void from_json(const Json& json, TensorPlace& place);
void to_json(Json& json, const LoadOptions& options);
void from_json(const Json& json, LoadOptions& options);
void to_json(Json& json, const InEffect& effect);
void from_json(const Json& json, InEffect& effect);
void to_json(Json& json, const SliceRequest& request);
void from_json(const Json& json, SliceRequest& request);
void to_json(Json& json, const SliceTimes& times);
void from_json(const Json& json, SliceTimes& times);
void to_json(Json& json, const CallTimes& times);
void from_json(const Json& json, CallTimes& times);
void to_json(Json& json, const DriveRequest& request);
void from_json(const Json& json, DriveRequest& request);
void to_json(Json& json, const DriveLog& log);
void from_json(const Json& json, DriveLog& log);
void to_json(Json& json, const ProfileRequest& request);
void from_json(const Json& json, ProfileRequest& request);
void to_json(Json& json, const Recording& recording);
// These two throw Error for times or counts that cannot be.
void from_json(const Json& json, Recording& recording);
void from_json(const Json& json, Placement& placement);
void to_json(Json& json, const Placement& placement);
void from_json(const Json& json, Findings& findings);

}  // namespace runoff
