"""Results to charts, HTML, PDF, a workbook and mail bodies. Nothing here computes a figure."""
