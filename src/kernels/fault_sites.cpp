#include "kernels/fault_sites.h"

#include <mutex>

#include "core/format.h"
#include "core/lru_cache.h"

namespace weft::kernels {
namespace {

struct SiteTables {
  static SiteTables& all() {
    static SiteTables tables;
    return tables;
  }

  std::mutex mutex;
  LruCache<std::vector<FaultSite>> by_number{size_t{1} << 16};  // Weighed in sites.
};

}  // namespace

uint32_t remember_sites(const std::vector<FaultSite>& sites) {
  std::string contents;
  for (const FaultSite& site : sites) contents += site.place + site.what;
  const auto number = static_cast<uint32_t>(std::hash<std::string>{}(contents));

  SiteTables& tables = SiteTables::all();
  const std::scoped_lock lock(tables.mutex);
  if (const std::string key = std::to_string(number); !tables.by_number.find(key)) {
    tables.by_number.insert(key, sites, sites.size() + 1);
  }
  return number;
}

std::string describe_custom(const Fault& fault) {
  SiteTables& tables = SiteTables::all();
  const std::scoped_lock lock(tables.mutex);
  const std::vector<FaultSite>* sites = tables.by_number.find(std::to_string(fault.table));
  const FaultSite site =
      sites && fault.site < sites->size() ? (*sites)[fault.site] : FaultSite{"a kernel", "an axis"};
  if (site.rule == FaultSite::Rule::countable) {
    return weft::format(
        "{}: a loop counts in i32, and its {} is {}. Count from 0, and add to that.", site.place,
        site.what, fault.index);
  }
  if (site.rule == FaultSite::Rule::aligned) {
    return weft::format("{}: a tile starts at index {} of {}. Start it at a multiple of {}.",
                        site.place, fault.index, site.what, fault.bound);
  }
  return weft::format(
      "{}: index {} is out of range for {}, of size {}. Guard the access, or use load_or.",
      site.place, fault.index, site.what, fault.bound);
}

}  // namespace weft::kernels
