"""Ranks each of Fletch's interfaces against the other backends in the cases of the sweep."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from support.results import Case

PEER_DART, ARMCI_MPI, OPENSHMEM, HARDWARE = "peer DART", "ARMCI-MPI", "OpenSHMEM", "hardware"
# Each interface, and the library that it replaces.
INCUMBENTS = {"C": PEER_DART, "C++": PEER_DART, "ARMCI": ARMCI_MPI}
PEERS = (PEER_DART, "MPICH", "Open MPI")


@dataclass
class Ranking:
    """One interface's time in one case, and its ratio to each other backend."""

    interface: str
    name: str
    one_node: bool
    nanoseconds: float
    ratios: dict[str, float] = field(default_factory=dict)

    @property
    def incumbent_ratio(self) -> float:
        """0 if the incumbent lacks the case."""
        return self.ratios.get(INCUMBENTS[self.interface], 0)

    @property
    def gap(self) -> float:
        """The factor by which Fletch would have to speed up to meet its target. 0 if the case has none."""
        gap = self.incumbent_ratio / 1.1
        if self.one_node:
            fastest_peer_ratio = max(self.incumbent_ratio, *(self.ratios.get(peer, 0) for peer in PEERS))
            gap = max(gap, min(fastest_peer_ratio / 0.5, self.ratios.get(HARDWARE, float("inf")) / 1.3))
        return gap


def make_rankings(cases: Iterable[Case], one_node: bool) -> list[Ranking]:
    """Both times of a ratio come from the same run: the first that has both."""
    rankings: dict[tuple[str, str], Ranking] = {}
    for case in cases:
        c_ratios = {"C": 1.0} | {name: reference.ratio for name, reference in case.references.items()}
        for interface in INCUMBENTS.keys() & c_ratios.keys():
            initial = Ranking(interface, case.name, one_node, case.nanoseconds / c_ratios[interface])
            ranking = rankings.setdefault((interface, case.name), initial)
            for name, ratio in c_ratios.items():
                ranking.ratios.setdefault(name, ratio / c_ratios[interface])
    return list(rankings.values())
