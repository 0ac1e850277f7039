#include "result/checkup.h"

#include "result/json.h"

namespace runoff {
namespace {

Document capabilities_json(const std::vector<Capability>& capabilities) {
  Document list = Document::array();
  for (const Capability& capability : capabilities) {
    list.push_back({{"name", capability.name},
                    {"ready", capability.ready},
                    {"version", capability.version},
                    {"devices", capability.devices},
                    {"detail", capability.detail},
                    {"cure", capability.cure},
                    {"cure_without_python", capability.cure_without_python},
                    {"untried", capability.untried},
                    {"abilities", Document::object()},
                    {"versions", capability.findings.versions},
                    {"tested_on", capability.tested_on}});
    for (const auto& [name, ability] : capability.findings.abilities) {
      list.back()["abilities"][name] = {{"state", ability.state}, {"detail", ability.detail}};
    }
  }
  return list;
}

}  // namespace

std::string checkup_json(const Checkup& checkup) {
  return pretty_json({{"schema", result_schema},
                      {"runoff_version", RUNOFF_VERSION},
                      {"machine", machine_json(checkup.machine, checkup.cpu_features)},
                      {"gpu", checkup.gpu},
                      {"runtimes", capabilities_json(checkup.runtimes)},
                      {"sources", capabilities_json(checkup.sources)},
                      {"unverified", checkup.unverified},
                      {"warnings", checkup.warnings}});
}

}  // namespace runoff
