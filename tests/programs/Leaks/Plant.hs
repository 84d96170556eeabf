{-# LANGUAGE ExistentialQuantification #-}

-- | What the planted leaks share.
module Leaks.Plant (Twin (..), Held (..), Plant, hold, opaque) where

data Twin = Leaky | Mended deriving (Eq)

-- | What to do at exit, and the program's state until then.
data Held = forall state. Held (IO ()) !state

type Plant = Twin -> IO Held

hold :: state -> IO Held
hold state = pure $! Held (pure ()) state

-- | Keeps GHC from working a value out at compile time, or from sharing it.
opaque :: a -> IO a
opaque = pure
{-# NOINLINE opaque #-}
