// `str` and `repr` of arrays. NumPy writes the elements, so that its print options apply.

#include <algorithm>

#include "binding.h"
#include "core/format.h"
#include "host.h"
#include "ops/front_end.h"

namespace weft::python {
namespace {

class NumpyPrinter {
 public:
  explicit NumpyPrinter(const Array& x)
      : x_(x),
        summarized_(x.ndim() > 0 && static_cast<double>(x.size()) > option<double>("threshold")) {}

  std::string str() const {
    return x_.ndim() == 0 ? nb::str(to_numpy(x_)).c_str() : elements(" ", "", "");
  }

  std::string repr() const {
    const std::string prefix = "array(";
    const std::string body = prefix + elements(", ", prefix, ")");
    const std::string facts = hidden_facts();
    if (facts.empty()) return body + ")";
    std::string one_line = body + ", " + facts + ")";
    const auto last_line = static_cast<double>(one_line.size() - (one_line.rfind('\n') + 1));
    if (last_line <= option<double>("linewidth")) return one_line;
    return body + ",\n" + std::string(prefix.size(), ' ') + facts + ")";
  }

 private:
  template <class T>
  T option(const char* name) const {
    return nb::cast<T>(options_[name]);
  }

  std::string elements(const char* separator, const std::string& prefix, const char* suffix) const {
    // NumPy shows the last element even when asked for no edges.
    const int64_t edges = std::max<int64_t>(option<int64_t>("edgeitems"), 1);
    const Array shown = summarized_ ? ops::edge_items(x_, edges) : x_;
    return nb::cast<std::string>(numpy_.attr("array2string")(
        to_numpy(shown), "separator"_a = separator, "prefix"_a = prefix, "suffix"_a = suffix,
        "threshold"_a = summarized_ ? 0 : x_.size()));
  }

  /// The shape and the type, where the elements do not tell them.
  std::string hidden_facts() const {
    const bool is_empty = x_.size() == 0;
    const DType dtype = x_.dtype();
    std::vector<std::string> facts;
    if (summarized_ || (is_empty && x_.ndim() > 1))
      facts.push_back("shape=" + to_string(x_.shape()));
    if (is_empty || (dtype != boolean && dtype != i64 && dtype != f64)) {
      facts.push_back(std::string("dtype=") + nb::str(to_python(dtype)).c_str());
    }
    return join(facts);
  }

  nb::module_ numpy_ = nb::module_::import_("numpy");
  nb::object options_ = numpy_.attr("get_printoptions")();
  Array x_;
  bool summarized_;
};

}  // namespace

void bind_printing(nb::module_& /*module*/) {
  bound_class<Array>()
      .def("__str__", [](const Array& x) { return NumpyPrinter(x).str(); })
      .def("__repr__", [](const Array& x) { return NumpyPrinter(x).repr(); });
}

}  // namespace weft::python
