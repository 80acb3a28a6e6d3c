// The page's state is in the URL fragment, so that links, reloading and the Back button work.

export const readFragment = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const buildFragment = (changes) => `#${new URLSearchParams({ ...readFragment(), ...changes })}`;
