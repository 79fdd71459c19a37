"""How good the labels are: audits, certificates, calibration, advice and likely mistakes."""
