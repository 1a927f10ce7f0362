"""Steps that several browser tests take."""


def cut_off(proxy):
    proxy.disconnect(times=None)
    proxy.drop_connections()


async def look_again(page):
    """As on a return to the tab, so that the test need not wait for the next poll."""
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
