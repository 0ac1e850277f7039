// What a suite says to `runoff agent` on another machine, in lines over ssh.
//
//   agent: {"agent": VERSION}
//   then, for each race:
//   suite: {"race": ...}      agent: {"missing": [INDEX...]}
//   for each of those files, in pieces:
//   suite: =DATA              agent: {}         and at its end, suite: {}
//   agent: any {"step": ...} or {"note": ...}, and then =DATA... {"done": true}, or {"error": ...}
//   suite: {"saved": true}    agent: {}
//
// Any line during a race stops it. The end of the connection does not.
#pragma once

#include "result/json.h"
#include "suite/suite.h"

namespace runoff::suite {

inline constexpr int agent_protocol = 1;
inline constexpr size_t piece_bytes = size_t{1} << 20U;

struct Order {
  Race race;
  std::string label;
  // A result that an earlier connection left behind is not wanted.
  bool fresh = false;
};

Document order_json(const Order& order);
// Throws InputError, also for a name or hash that could lead out of the agent's folder.
Order read_order(const Document& json);

// Null unless the line is a JSON object.
Document parse_line(const std::string& line);

std::string data_line(std::string_view data);
// Nothing if it is another kind of line.
std::optional<std::string> data_of(const std::string& line);

}  // namespace runoff::suite
