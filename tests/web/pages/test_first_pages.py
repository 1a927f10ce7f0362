from joinwatch.web import rendering


async def test_the_first_pages_need_no_compiling_after_the_start(admin, joinwatch):
    await joinwatch.seen(await admin.file_client("w1"))
    compiled = rendering._environment.cache
    compiled.clear()
    rendering.compile_first_pages()
    at_start = set(compiled)
    for page in ("", "/backlog"):
        async with joinwatch.http.get(f"/clusters/sandbox{page}") as response:
            assert response.status == 200
    assert set(compiled) == at_start
    assert len(at_start) < len(rendering._SOURCES) / 2
