from steelviz.ui.panel import Panel


class SweepPanel(Panel):
    pass
