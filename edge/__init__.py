"""What runs on the box: the two pipelines, bundles, and the service."""

from skerry.edge.bundle import Bundle, load_bundle
from skerry.edge.radar.locator import Locator, last_contacts
from skerry.edge.radar.sites import Site
from skerry.edge.radar.sorter import PulseSorter
from skerry.edge.sonar.identifier import ShipIdentifier

__all__ = ["Bundle", "Locator", "PulseSorter", "ShipIdentifier", "Site", "last_contacts", "load_bundle"]
