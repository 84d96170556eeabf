{-# LANGUAGE ForeignFunctionInterface #-}
{-# LANGUAGE ImplicitPrelude #-}
{-# LANGUAGE NoRebindableSyntax #-}
{-# OPTIONS_GHC -w -fno-prof-auto #-}

-- | Runs before the program's @main@. It tells the writer that the runtime is up, and lets a signal
-- wake the non-threaded runtime, which no other OS thread may enter.
-- The program's own flags compile this module, so it uses only @base@.
module HsdumpMain (wrappedMain) where

import Control.Monad (when)
import Data.Dynamic (toDyn)
import Foreign.C.Types (CInt (..))
import Foreign.ForeignPtr (touchForeignPtr)
import Foreign.StablePtr (StablePtr, deRefStablePtr, freeStablePtr)
import GHC.Conc.Signal (setHandler)

foreign import ccall unsafe "hsd_glue_start" start :: IO CInt

foreign import ccall unsafe "hsd_glue_handle_signal" handleSignal :: IO ()

foreign import ccall unsafe "hsd_glue_program_main" programMain :: IO (StablePtr (IO ()))

foreign import ccall safe "hsd_trigger_serve" serve :: IO ()

-- | Ends in a tail call, so that nothing here holds the program's @main@ or what it refers to.
wrappedMain :: IO ()
wrappedMain = do
  signal <- start
  when (signal /= 0) $ do
    -- Were the signal's details to die in the dump's collection, +RTS -hT would count their remains.
    _ <- setHandler signal (Just (\details -> serve >> touchForeignPtr details, toDyn ()))
    handleSignal
    serve
  pointer <- programMain
  main <- deRefStablePtr pointer
  freeStablePtr pointer
  main
{-# NOINLINE wrappedMain #-}
