#include "tools/fabric_formats/load.hpp"

#include <cstdio>
#include <format>

#include "dart-base/src/topology/slurm_text.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/fabric_formats/readers.hpp"

namespace fletch::fabric {

namespace {

Fabric warn_if_disconnected(const std::string& name, Fabric fabric) {
  if (fabric.components_with_hosts > 1) {
    fabric.warnings.push_back(
        std::format("{}: the switches with hosts form {} connected components; a plan uses only one", name,
                    fabric.components_with_hosts));
  }
  return fabric;
}

void reject_topology_name(const std::string& source_name, std::string_view topology_name) {
  if (topology_name.empty()) return;
  fail(DART_ERR_INVAL, "--topology {} needs a topology.yaml, but {} has another format", text::quote(topology_name),
       source_name);
}

Fabric detect_format_and_read(Source source, std::string_view topology_name) {
  for (LineReader lines(source); lines.read_next();) {
    const std::string_view line = text::trim(lines.line());
    if (line.empty() || line.starts_with('#')) continue;
    // "topology:" without the list's dash is invalid, but the YAML reader has the more specific error for it.
    if (line.starts_with('-') || line.starts_with('[') || line.starts_with("%YAML") || line.starts_with("topology:")) {
      return read_slurm_yaml(source, topology_name);
    }
    reject_topology_name(source.name, topology_name);
    if (line.starts_with('<')) return read_opa_xml(std::move(source));
    if (is_slurm_line(line)) return read_slurm_text(source);
    if (is_ibnetdiscover_line(line)) return read_ibnetdiscover(source);
    lines.location().reject(
        "{} matches none of the known formats: topology.conf, topology.yaml, scontrol show topology, ibnetdiscover and "
        "Omni-Path XML",
        text::quote(line));
  }
  fail(DART_ERR_INVAL, "{}: the input is empty or contains only comments", source.name);
}

}  // namespace

Fabric read_fabric(Source source, std::string_view topology_name) {
  const std::string name = source.name;
  return warn_if_disconnected(name, detect_format_and_read(std::move(source), topology_name));
}

Fabric load_fabric(const std::string& source_name, std::string_view topology_name) {
  if (source_name != "opa") {
    return read_fabric(source_name == "-" ? read_source_stream(stdin, "<stdin>", 0) : read_source_file(source_name),
                       topology_name);
  }
  reject_topology_name(source_name, topology_name);
#ifdef FLETCH_HAS_OPAMGT
  return warn_if_disconnected(source_name, query_opa_fabric());
#else
  fail(DART_ERR_INVAL, "this build has no libopamgt; pass the output of `opareport -o topology` to --fabric instead");
#endif
}

}  // namespace fletch::fabric
