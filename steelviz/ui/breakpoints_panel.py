from steelviz.ui.panel import Panel


class BreakpointsPanel(Panel):
    pass
