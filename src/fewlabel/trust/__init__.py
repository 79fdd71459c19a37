"""How good the labels are: samples, audits, certificates, calibration, advice and likely mistakes."""

from fewlabel.trust.audit import Audit
from fewlabel.trust.betting import Interval, Total
from fewlabel.trust.checks import Checks
from fewlabel.trust.sample import Sample

__all__ = ["Audit", "Checks", "Interval", "Sample", "Total"]
