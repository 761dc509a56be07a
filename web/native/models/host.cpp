#include "native/models/host.h"

#include "models/language/seed.h"

namespace weft::web {
namespace {

Value& host_functions() {
  static Value functions;
  return functions;
}

const Natives host_natives{
    {"models.connect", [](Values& a) { return std::exchange(host_functions(), a[0]); }},
};

}  // namespace

Value call_host(std::string_view name, const Values& arguments) {
  return call_js(field(host_functions(), name), arguments);
}

const Value& field(const Value& object, std::string_view name) {
  static const Value none;
  for (const auto& [key, value] : dict_of(object)) {
    if (key == name) return value;
  }
  return none;
}

Value record(std::initializer_list<Field> fields) {
  NamedValues object;
  for (const Field& each : fields) object.emplace_back(each.name, each.value);
  return object;
}

std::vector<std::string> strings_of(const Value& list) {
  std::vector<std::string> strings;
  for (const Value& item : list_of(list)) strings.push_back(item.as<std::string>());
  return strings;
}

std::vector<int32_t> ids_of(const Value& list) { return list.as<std::vector<int>>(); }

Value id_list(const std::vector<int32_t>& ids) { return Values(ids.begin(), ids.end()); }

}  // namespace weft::web

uint32_t weft::models::fresh_seed() {
  return static_cast<uint32_t>(web::call_host("seed", {}).as<int64_t>());
}
